"""Study files and judgment files in, one tidy table out."""
