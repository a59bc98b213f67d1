"""The findings as plain data, as text and as SARIF."""
