break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:18 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 0
# Expect: a stop on the device at kernel.cu:18
continue
# Expect: -7588674450172194223
print n23::v23
