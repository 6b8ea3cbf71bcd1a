# shellcheck shell=bash disable=SC1090,SC3000-SC4000
# Prints the state of bash or sh as records that end in NUL: a letter for the kind, then the text.
# Backslashes keep the user's aliases out of it.
if \test -n "${BASH_VERSION-}" && \test "${0##*/}" = bash && \test -r ~/.bashrc; then
    \command -p grep -qs bashrc ~/.bash_profile ~/.bash_login ~/.profile || \. ~/.bashrc
fi
\set +eux
\command exec 2>/dev/null
\printf '\0pinfold-snapshot\0o'
\set +o
if \test -n "${BASH_VERSION-}"; then
    \shopt -p
    IFS=$' \t\n'
    \set -f
    for name in $(\declare -F); do
        case $name in
        declare | -f*) ;;
        *) \printf '\0f%s ' "$name" && \declare -f -- "$name" ;;
        esac
    done
fi
\printf '\0a'
\alias
\printf '\0exports\0'
\command -p env -0 && \printf '\0pinfold-snapshot\0'
