sources = files(
  'attributes.cc',
  'database.cc',
  'image_checksum.cc',
  'image_writer.cc',
  'lmdb_file.cc',
  'output_file.cc',
  'publish.cc',
  'record_compressor.cc',
  'recorded_command.cc',
  'records.cc',
  'seal.cc',
  'state_directory.cc',
)
