break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:10 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 0
# Expect: a stop on the device at kernel.cu:10
continue
# Expect: 19.25
print k4.v4
