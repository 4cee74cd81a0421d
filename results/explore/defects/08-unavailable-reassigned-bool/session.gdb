break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:20 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 2
# Expect: a stop on the device at kernel.cu:20
continue
frame 1
# Expect: true
print v5
