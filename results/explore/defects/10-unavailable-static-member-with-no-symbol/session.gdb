break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:41 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 7
# Expect: a stop on the device at kernel.cu:41
continue
# Expect: 77
print k34.v34
