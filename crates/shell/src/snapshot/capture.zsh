# As capture.sh, for zsh.
\builtin unsetopt errexit errreturn xtrace
\builtin printf '\0pinfold-snapshot\0o'
\builtin setopt
\builtin emulate zsh
\builtin printf '\0p%s' "${(j: :)${(@qq)fpath}}"
for name in ${(k)functions}; do
    # The keyword keeps an alias of the same name from being expanded.
    \builtin printf '\0f%s function ' "$name"
    \builtin typeset -f -- "$name"
done
\builtin printf '\0a'
for name in ${(k)aliases}; do
    \builtin print -r -- "${(qq)name}=${(qq)aliases[$name]}"
done
\builtin printf '\0exports\0'
\command env -0 2>/dev/null && \builtin printf '\0pinfold-snapshot\0'
