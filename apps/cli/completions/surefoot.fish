# Fish completion for surefoot. The program gives the candidates.

function __surefoot_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    $program __complete $words[2..] "$typed" 2>/dev/null
end

complete --command surefoot --no-files --arguments '(__surefoot_complete)'
complete --command surefoot --force-files --condition 'not __surefoot_complete >/dev/null'
