# Script: writes the bytes of the file INPUT to OUTPUT, as the items of a C++ array.

file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," items ${hex})
file(WRITE ${OUTPUT} "${items}\n")
