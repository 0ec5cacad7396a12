sources = files(
  'adopt.cc',
  'audit_image.cc',
  'audit_records.cc',
  'replay.cc',
  'verify.cc',
)
