break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:36 if blockIdx.x == 0 && threadIdx.x == 2 && seen[2] == 3
# Expect: a stop on the device at kernel.cu:36
continue
delete
# Expect: 32
print blockDim.x
set variable v7 = 50061
# Expect: the program's end, with exit code 0; the output `2 3 36 0 231 15474 0 0 -3679.75 52547 50061 12292 0 35 77`
delete
continue
