# shellcheck shell=bash

_reweld() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options=--help
  local offer=(-f)

  if ((COMP_CWORD == 1)); then
    offer=(-W 'run watch status clean verify --help --version')
  elif [[ ${COMP_WORDS[1]} == run ]]; then
    local start=2
    if [[ ${COMP_WORDS[2]} == -- ]] && ((COMP_CWORD > 2)); then start=3; fi
    # With bash-completion loaded, the build tool's own completion takes over.
    if declare -F _command_offset >/dev/null; then
      _command_offset "$start"
      return
    fi
    if ((COMP_CWORD == start)); then offer=(-c); fi
  else
    case ${COMP_WORDS[1]} in
      watch) options+=' --exec --sources --build --now --json' offer=(-d) ;;
      status) options+=' --json' ;;
      clean | verify) ;;
      *) options+=' --version --explain --incremental --no-incremental' ;;
    esac
    if [[ $previous == --exec || $previous == --build ]]; then offer=(-c); fi
    if [[ $word == -* ]]; then offer=(-W "$options"); fi
  fi
  mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}

complete -o filenames -F _reweld reweld
