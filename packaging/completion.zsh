#compdef reweld

if ((CURRENT == 2)); then
  local -a subcommands=(
    'run:run a build with reweld as its linker'
    'watch:relink outputs whenever their inputs change'
    'live:update a running program after each link'
    'status:show recorded outputs'
    'compact:relink outputs without padding'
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
  live) _arguments -S '--restart[restart when an update cannot be made]' '*::command:_normal' ;;
  watch)
    _arguments \
      '--exec=[run or restart a command after each relink]:command:_cmdstring' \
      '*--sources=[watch a directory, a file or a glob]:path:_files' \
      '--build=[run a command when a source is saved]:command:_cmdstring' \
      '--now[build and run once at the start]' \
      '*--exts=[more extensions of sources]:list: ' \
      '*--ignore=[leave out what a pattern matches]:pattern:_files' \
      '--no-vcs-ignore[do not honour .gitignore]' \
      '--cancel-build[let a save stop the running build]' \
      '--live[update the running command]' \
      '--restart-if-changed[restart only if a link changed an output]' \
      '--stop-signal=[what stops the running command]:signal:_signals' \
      '--stop-timeout=[how long it has until it is killed]:time: ' \
      '--clear[clear the screen before each round]' \
      '--json[print JSON lines]' \
      ':build directory:_directories'
    ;;
  status) _arguments '--verbose[show links and sections]' '--json[print JSON lines]' '::path:_files' ;;
  clean)
    _arguments '--older-than=[only state that is older]:time: ' '--max-size=[only down to a size]:size: ' '::path:_files'
    ;;
  verify) _arguments '--map=[write the link map]:file:_files' ':output:_files' ;;
  *) _files ;;
esac
