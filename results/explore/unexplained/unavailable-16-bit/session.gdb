break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:12 if blockIdx.x == 0 && threadIdx.x == 1 && seen[1] == 0
# Expect: a stop on the device at kernel.cu:12
continue
# Expect: 2
print v33
