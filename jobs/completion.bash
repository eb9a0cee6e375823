# Bash completion for rowblock. It reads --help, so it knows all that the program does.

_rowblock_words() {
    local program=$1 word=$2 before=$3 help
    if ((COMP_CWORD == 1)); then
        "$program" --help | sed -n '/^commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
        echo --help --version
        return
    fi
    help=$("$program" "${COMP_WORDS[1]}" --help)
    help=${help//$'\n'           |/|} # a long list of choices takes two lines
    if [[ $word == -* ]]; then
        sed -n 's/^  \(-[-a-z]*\).*/\1/p' <<<"$help"
    elif [[ $help =~ $'\n  '"$before "([a-z0-9|]+) ]]; then
        echo "${BASH_REMATCH[1]//|/ }"
    fi
}

_rowblock() {
    mapfile -t COMPREPLY < <(compgen -W "$(_rowblock_words "$@" 2>/dev/null)" -- "$2")
}

complete -o default -F _rowblock rowblock
