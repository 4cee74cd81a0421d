break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:11 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 0
# Expect: a stop on the device at kernel.cu:11
continue
frame 1
# Expect: a match of ^0 
print v15
