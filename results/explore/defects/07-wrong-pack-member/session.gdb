break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:24 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 3
# Expect: a stop on the device at kernel.cu:24
continue
# Expect: 32
print blockDim.x
# Expect: a match of (?s)(p61\S* = .*){1}p61\S* = 0\s
info args
