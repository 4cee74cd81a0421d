break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:9 if blockIdx.x == 0 && threadIdx.x == 1 && seen[1] == 1
# Expect: a stop on the device at kernel.cu:9
continue
frame 1
# Expect: -7046029254386353131
print v6
