# shellcheck shell=bash

_reweld() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options=--help
  local offer=(-f)

  if ((COMP_CWORD == 1)); then
    offer=(-W 'run watch live status compact clean verify --help --version')
  elif [[ ${COMP_WORDS[1]} == live && ${COMP_WORDS[2]} == -* ]] && ((COMP_CWORD == 2)); then
    options+=' --restart'
  elif [[ ${COMP_WORDS[1]} == run || ${COMP_WORDS[1]} == live ]]; then
    local start=2
    while [[ ${COMP_WORDS[start]} == --* ]] && ((COMP_CWORD > start)); do ((start++)); done
    # With bash-completion loaded, the build tool's own completion takes over.
    if declare -F _command_offset >/dev/null; then
      _command_offset "$start"
      return
    fi
    if ((COMP_CWORD == start)); then offer=(-c); fi
  else
    case ${COMP_WORDS[1]} in
      watch)
        options+=' --exec --build --sources --now --exts --ignore --no-vcs-ignore --cancel-build --restart-if-changed'
        options+=' --stop-signal --stop-timeout --clear --json --live'
        offer=(-d)
        ;;
      status) options+=' --verbose --json' ;;
      clean) options+=' --older-than --max-size' ;;
      verify) options+=' --map' ;;
      compact) ;;
      *) options+=' --version --explain --incremental --no-incremental' ;;
    esac
    case $previous in
      --exec | --build) offer=(-c) ;;
      --sources | --ignore) offer=(-f) ;;
      --stop-signal) offer=(-W 'HUP INT QUIT KILL TERM USR1 USR2') ;;
      --exts | --stop-timeout | --older-than | --max-size) offer=(-W '') ;;
    esac
    if [[ $word == -* ]]; then offer=(-W "$options"); fi
  fi
  mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}

complete -o filenames -F _reweld reweld
