"""The graph editor. The page only draws and reports gestures; every change and verdict is made here."""
