"""How results are drawn, typeset and saved. No model is defined here."""
