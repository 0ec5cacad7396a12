sources = files(
  'expression.cc',
  'glob.cc',
  'layout_script.cc',
  'lexer.cc',
  'matcher.cc',
  'parse_expression.cc',
  'parse_overlay.cc',
  'parse_sections.cc',
  'parse_versions.cc',
  'symbol_patterns.cc',
  'text_file.cc',
  'values.cc',
)
