"""One model fitted to every trial, with parameters that vary between people. docs/verdict.md has the method."""
