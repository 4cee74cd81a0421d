break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:12 if blockIdx.x == 0 && threadIdx.x == 1 && seen[1] == 4
# Expect: a stop on the device at kernel.cu:12
continue
frame 1
# Expect: 19.25
print v2
