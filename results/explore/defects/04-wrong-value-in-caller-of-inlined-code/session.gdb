break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:15 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 0
# Expect: a stop on the device at kernel.cu:15
continue
frame 2
# Expect: -1.9512 within 0.0013
print v4
