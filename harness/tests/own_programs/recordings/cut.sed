# Cuts a cell's transcript down to a recording: `sed -Ef cut.sed TRANSCRIPT > NAME.mi`.
s/^ *[0-9.]+ //
s/^# another session.*//
/^[#!]/d
/^< (=|\(gdb\)|\*running|~"\[(New )?Thread|~"Reading symbols)/d
s/^([<>] )[0-9]+/\1/
s|<cache>/v1/entries/program-[0-9a-f]+/tree|/src|g
