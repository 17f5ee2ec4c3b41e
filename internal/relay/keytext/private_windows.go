package keytext

import (
	"os"
	"reflect"

	"golang.org/x/sys/windows"
)

// createPrivate makes a new file that only its owner can open. Windows has no modes, so it gets
// an access list with this user and the system, which inherits nothing from its folder.
func createPrivate(path string) (*os.File, error) {
	handle, err := createWithAccessList(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func createWithAccessList(path string) (windows.Handle, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return 0, err
	}
	list, err := windows.SecurityDescriptorFromString("D:P(A;;FA;;;SY)(A;;FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return 0, err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	access := &windows.SecurityAttributes{Length: uint32(reflect.TypeFor[windows.SecurityAttributes]().Size()), SecurityDescriptor: list}
	return windows.CreateFile(name, windows.GENERIC_WRITE, 0, access, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
}
