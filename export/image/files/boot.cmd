# Boots slot A or B. RAUC keeps the order and each slot's count in the first sector of partition 2:
#   0  bad or empty     1  new: one trial boot     more  confirmed: booting it writes nothing
# There are no loops, because U-Boot leaves a loop when it reads a Ctrl-C.

setenv kernel_at 0x200000
setenv state_at 0x5500000
setenv tree_at 0x5600000
setenv initrd_at 0x5700000
setenv fdt_high ffffffffffffffff
setenv initrd_high ffffffffffffffff

mmc dev 0
part start mmc 0 2 state_sector
setenv save 'env export -c -s 0x200 ${state_at} BOOT_ORDER BOOT_A_LEFT BOOT_B_LEFT && mmc write ${state_at} ${state_sector} 1'
if mmc read ${state_at} ${state_sector} 1 && env import -c ${state_at} 0x200 BOOT_ORDER BOOT_A_LEFT BOOT_B_LEFT; then
	true
else
	setenv BOOT_ORDER "A B"
	setenv BOOT_A_LEFT 3
	setenv BOOT_B_LEFT 0
	run save
fi

setenv pick_A 'setenv slot A; setenv kernel_part 5; setenv root_part 6; setenv left ${BOOT_A_LEFT}'
setenv pick_B 'setenv slot B; setenv kernel_part 7; setenv root_part 8; setenv left ${BOOT_B_LEFT}'
if test "${BOOT_ORDER}" = "B A" || test "${BOOT_ORDER}" = "B"; then
	setenv first pick_B
	setenv second pick_A
else
	setenv first pick_A
	setenv second pick_B
fi

# Returns only if the slot cannot be loaded.
setenv start '
	setenv bootargs console=tty0 quiet transparent_hugepage=madvise net.ifnames=0 panic=10 fsck.repair=yes systemd.crash_action=reboot ro rootdelay=60 root=/dev/mmcblk0p${root_part} rauc.slot=${slot} ${trial};
	if load mmc 0:${kernel_part} ${kernel_at} vmlinuz && load mmc 0:${kernel_part} ${tree_at} ${fdtfile} && load mmc 0:${kernel_part} ${initrd_at} initrd.img; then
		if env exists before_linux; then run before_linux; fi;
		booti ${kernel_at} ${initrd_at}:${filesize} ${tree_at};
	fi'
setenv try '
	setenv trial;
	if test "${left}" = 1; then
		setenv trial stroke_eit.trial;
		setenv BOOT_${slot}_LEFT 0;
		run save && run start;
	elif test "${left}" != 0; then
		run start;
	fi'

run ${first}
run try
run ${second}
run try

# A doubtful system is better than none.
setenv trial
run ${first}
run start
run ${second}
run start
