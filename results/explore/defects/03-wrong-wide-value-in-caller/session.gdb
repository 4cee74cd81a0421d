break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:15 if blockIdx.x == 0 && threadIdx.x == 1 && seen[1] == 0
# Expect: a stop on the device at kernel.cu:15
continue
frame 1
# Expect: 0.25
print v27
