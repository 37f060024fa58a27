#compdef moecheck
# Completes moecheck in zsh. The build adds _moecheck_table, which sets specs to a command's
# arguments, or with no command to the commands.

# Usage: _moecheck_offer none|files|folders one|list [WORD]...
_moecheck_offer() {
	local paths=$1 count=$2 expl result=1

	shift 2
	if [[ $count == list ]]; then
		_values -s , value "$@" && result=0
	elif (($#)); then
		_wanted values expl value compadd -- "$@" && result=0
	fi
	case $paths in
	files) _files && result=0 ;;
	folders) _files -/ && result=0 ;;
	esac
	return result
}

_moecheck() {
	local -a specs
	local takes_program=false dashes=${words[(i)--]}

	if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
		_moecheck_table ''
		((CURRENT == 2)) && specs+=('help:Show the options of a command.'
			'--help:Show the commands.' '--version:Show the version.')
		_describe command specs
		return
	fi
	_moecheck_table $words[2]
	if $takes_program && ((dashes < CURRENT)); then
		shift dashes words
		((CURRENT -= dashes))
		_normal
	else
		shift words
		((CURRENT--))
		_arguments -S : $specs
	fi
}
