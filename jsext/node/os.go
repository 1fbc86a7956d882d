package node

import (
	"net"
	"os"
	"os/user"
	"runtime"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

func osNatives(r *realm.Realm) realm.Natives {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return realm.Natives{
		"type":     unix.ByteSliceToString(name.Sysname[:]),
		"hostname": unix.ByteSliceToString(name.Nodename[:]),
		"release":  unix.ByteSliceToString(name.Release[:]),
		"version":  unix.ByteSliceToString(name.Version[:]),
		"machine":  unix.ByteSliceToString(name.Machine[:]),
		"cores":    runtime.NumCPU(),
		"signals":  func() *goja.Object { return signalNumbers(r) },
		"errnos": func() *goja.Object {
			numbers := r.VM.NewObject()
			for errno := unix.Errno(1); errno < 256; errno++ {
				if name := unix.ErrnoName(errno); name != "" {
					_ = numbers.Set(name, int(errno)) // a new object takes any property
				}
			}
			return numbers
		},
		"user": func() goja.Value {
			account, err := user.Current()
			if err != nil {
				throwIf(r, failed(unix.ENOENT, "uv_os_get_passwd"))
			}
			return r.VM.NewArray(os.Geteuid(), os.Getegid(), account.Username, account.HomeDir)
		},
		"load": func() goja.Value {
			load, err := machineLoad()
			throwIf(r, failed(err, "sysinfo"))
			return scriptValue(r, load)
		},
		"addresses": func() goja.Value {
			addresses, err := interfaceAddresses()
			throwIf(r, failed(err, "uv_interface_addresses"))
			return scriptValue(r, addresses)
		},
	}
}

// interfaceAddresses returns [name, details] pairs for the interfaces that are up.
func interfaceAddresses() (pairs []any, err error) {
	devices, err := net.Interfaces()
	for _, device := range devices {
		addresses, _ := device.Addrs() // it may have just gone
		mac := "00:00:00:00:00:00"
		if len(device.HardwareAddr) > 0 {
			mac = device.HardwareAddr.String()
		}
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && device.Flags&net.FlagRunning != 0 {
				pairs = append(pairs, []any{device.Name, realm.Natives{
					"address": network.IP.String(), "netmask": net.IP(network.Mask).String(), "family": family(network.IP),
					"mac": mac, "internal": device.Flags&net.FlagLoopback != 0, "cidr": network.String(),
				}})
			}
		}
	}
	return pairs, err
}

func family(ip net.IP) string {
	if ip.To4() != nil {
		return "IPv4"
	}
	return "IPv6"
}
