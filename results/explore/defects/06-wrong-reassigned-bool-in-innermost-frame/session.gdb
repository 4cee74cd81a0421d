break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:13 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 4
# Expect: a stop on the device at kernel.cu:13
continue
# Expect: true
print v2
