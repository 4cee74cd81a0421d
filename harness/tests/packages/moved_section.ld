/* Puts the section right behind the program headers, where patchelf needs room. */
SECTIONS { descriptors : { *(descriptors) } } INSERT BEFORE .gnu.hash;
