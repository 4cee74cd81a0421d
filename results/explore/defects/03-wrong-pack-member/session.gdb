break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:10 if blockIdx.x == 0 && threadIdx.x == 1 && seen[1] == 0
# Expect: a stop on the device at kernel.cu:10
continue
# Expect: 32
print blockDim.x
# Expect: a match of (?s)(p58\S* = .*){1}p58\S* = green\s
info args
