break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:43 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 3
# Expect: a stop on the device at kernel.cu:43
continue
# Expect: a match of ^0 
print v13
