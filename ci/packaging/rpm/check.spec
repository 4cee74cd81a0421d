# Paste into the driver's spec. rpmbuild has no skips: any exit code but 0 fails the build, so
# --strict and --live belong in the tmt test. `rpmbuild --nocheck` leaves the section out.
%check
warpcheck check-package %{buildroot}
