# Bash completion for surefoot. The program gives the candidates.

_surefoot() {
    # Bash also cuts words at = and :, so the pieces that no space parts are joined again.
    local line=${COMP_LINE:0:COMP_POINT} words=() piece index
    for ((index = 0; index <= COMP_CWORD; index++)); do
        if ((index == 0)) || [[ $line == [[:space:]]* ]]; then words+=(""); fi
        line=${line#"${line%%[![:space:]]*}"}
        piece=${COMP_WORDS[index]}
        if ((index == COMP_CWORD)); then piece=$line; fi
        words[${#words[@]} - 1]+=$piece
        line=${line:${#piece}}
    done

    local typed=${words[${#words[@]} - 1]} candidates candidate
    COMPREPLY=()
    if ! candidates=$("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null); then
        compopt -o default 2>/dev/null
        return 0
    fi
    # It replaces only the last piece, which is $2.
    while IFS=$'\t' read -r candidate _; do
        if [[ $candidate ]]; then COMPREPLY+=("${candidate:${#typed}-${#2}}"); fi
    done <<<"$candidates"
}

complete -F _surefoot surefoot
