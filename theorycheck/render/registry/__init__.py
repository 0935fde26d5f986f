"""The one table of what each type of result can be shown, drawn, derived and exported as."""
