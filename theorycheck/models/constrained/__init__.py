"""Marks and constraints: gathering them, their text, and their meaning beside a `<->`."""
