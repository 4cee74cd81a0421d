break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:12 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 3
# Expect: a stop on the device at kernel.cu:12
continue
# Expect: a match of ^77 
print n58::v58
