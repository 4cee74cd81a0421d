set cuda break_on_launch application
# Expect: a stop on the device
run
set cuda break_on_launch none
break kernel.cu:40 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 8
# Expect: a stop on the device at kernel.cu:40
continue
# Expect: 3875326591491186225
print v39
