- id: protocol-audit
  name: protocol audit --static
  description: Find leaks between training and test rows, without running the code.
  entry: protocol audit --static
  args: [--]
  language: python
  types_or: [python, jupyter]
  require_serial: true
