#!/bin/bash
# Stands in for a compiler: builds for LTO, keeps every object, and logs each link in $LINK_LOGS.
# Usage: linking_cc.sh COMPILER ARGUMENT...
compiler=$1
shift
flags=(-O1 -g -flto -fcommon)
case $compiler in
    clang*) flags+=(-Wno-everything); linker=(-fuse-ld=lld -Wl,--lto-O0) ;;
    *) linker=(-Wl,--trace) ;; # GNU ld names archive members only when asked twice.
esac
case " $* " in
    *conftest* | *" -E "* | *" -MM "* | *" -M "*) exec "$compiler" "$@" -w ;;
    *" -c "*) exec "$compiler" "$@" "${flags[@]}" ;;
    *" -o "*) ;;
    *) exec "$compiler" "$@" ;;
esac

options=()
for word; do
    [[ $previous == -o ]] && output=$word
    [[ $word == -[DIUf]* || $word == -std=* || $previous == -I ]] && options+=("$word")
    previous=$word
done
arguments=()
for word; do
    if [[ $word == *.c || $word == *.cc || $word == *.cpp ]]; then
        object=$output-$(basename "${word%.*}").o
        "$compiler" "${options[@]}" "${flags[@]}" -c "$word" -o "$object" || exit
        word=$object
    fi
    arguments+=("$word")
done
log=$LINK_LOGS/$(realpath -m --relative-to="$LINK_LOGS/.." "$output" | tr / +)
printf '%s\n' "$PWD" "$compiler" "${arguments[@]}" "${flags[@]}" > "$log.command"
if [[ $NO_CODE && $compiler == clang* ]]; then # The link stops once it has seen every module.
    linker+=(-Wl,--lto-emit-llvm)
elif [[ $NO_CODE ]]; then
    linker+=(-flto=2)
    export MAKE=true
fi
"$compiler" "${arguments[@]}" "${flags[@]}" "${linker[@]}" -Wl,--trace \
    > "$log.inputs" 2> "$log.warnings" || [[ $NO_CODE ]]
