"""Pictures, as SVG and TikZ."""
