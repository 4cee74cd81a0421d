break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:19 if blockIdx.x == 1 && threadIdx.x == 5 && seen[37] == 0
# Expect: a stop on the device at kernel.cu:19
continue
delete
# Expect: 32
print blockDim.x
set variable v33 = 1
# Expect: the program's end, with exit code 0; the output `37 0 19 9164775042771054737 6653367501949350308 148.00 1 -7 0 13904.50 8.75`
delete
continue
