break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:58 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 9
# Expect: a stop on the device at kernel.cu:58
continue
delete
# Expect: 32
print blockDim.x
set variable v29.m0 = 0
