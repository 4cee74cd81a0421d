break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:29 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 3
# Expect: a stop on the device at kernel.cu:29
continue
# Expect: 0
print v40
