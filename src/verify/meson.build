sources = files(
  'audit_image.cc',
  'audit_records.cc',
  'recorded_mode.cc',
  'replay.cc',
  'verify.cc',
)
