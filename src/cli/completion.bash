# shellcheck shell=bash
# Completes moecheck in bash. The build adds _moecheck_table, which makes the offer for a place on
# the command line, and fails if it knows no such place.

# Usage: _moecheck_offer none|files|folders one|list [WORD]...
_moecheck_offer() {
	local paths=$1 earlier='' word

	[[ $2 == list && $current == *,* ]] && earlier=${current%,*},
	for word in "${@:3}"; do
		[[ $earlier$word == "$current"* && ,$earlier != *,"$word",* ]] &&
			COMPREPLY+=("$earlier$word")
	done
	# Readline quotes and expands paths best, but offers them only where no word matches.
	if [[ $paths == folders ]]; then
		compopt -o dirnames
	elif [[ $paths == files && ${#COMPREPLY[@]} == 0 ]]; then
		compopt -o default
	elif [[ $paths == files ]]; then
		compopt -o filenames
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
	fi
	return 0
}

# After --, the words are another program and its arguments.
_moecheck_program() {
	[[ $previous == -- && $current != */* ]] && mapfile -t COMPREPLY < <(compgen -c -- "$current")
	compopt -o default
	return 0
}

_moecheck() {
	local command=${COMP_WORDS[1]} current=$2 previous=${COMP_WORDS[COMP_CWORD - 1]} word

	COMPREPLY=()
	# Bash splits --option=value into three words.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	if ((COMP_CWORD == 1)); then
		_moecheck_offer none one help --help --version
		_moecheck_table commands
		return
	fi
	if [[ $command == help ]]; then
		((COMP_CWORD > 2)) || _moecheck_table commands
		return
	fi
	for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
		if [[ $word == -- ]]; then
			_moecheck_table "$command --" || _moecheck_table "$command operand"
			return
		fi
	done
	[[ $previous == --* ]] && _moecheck_table "$command $previous" && return
	if [[ $current == -* ]]; then
		_moecheck_table "$command options"
	else
		_moecheck_table "$command operand"
	fi
}

complete -F _moecheck moecheck
