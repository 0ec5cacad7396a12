#compdef reweld

if ((CURRENT == 2)); then
  local -a subcommands=(
    'run:run a build with reweld as its linker'
    'watch:relink outputs whenever their inputs change'
    'status:show recorded outputs'
    'clean:remove incremental state'
    'verify:check an output against a fresh link'
  )
  _describe subcommand subcommands
  return
fi

shift words
((CURRENT--))
case $words[1] in
  run)
    local -i skipped=1
    [[ $words[2] == -- ]] && ((CURRENT > 2)) && skipped=2
    shift $skipped words
    ((CURRENT -= skipped))
    _normal
    ;;
  watch)
    _arguments \
      '--exec=[run or restart a command after each relink]:command:_cmdstring' \
      '*--sources=[watch the source files under a directory]:directory:_directories' \
      '--build=[run a command when a source is saved]:command:_cmdstring' \
      '--now[build and run once at the start]' \
      '--json[print JSON lines]' \
      ':build directory:_directories'
    ;;
  status) _arguments '--json[print JSON lines]' '::path:_files' ;;
  *) _files ;;
esac
