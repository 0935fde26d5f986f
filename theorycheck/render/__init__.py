"""Pictures, LaTeX and notebook display."""
