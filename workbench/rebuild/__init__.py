"""Running notebooks through papermill, safely."""
