package node

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"

	"primed/jsext/realm"
)

// cipherNatives are AES. cipher.ts checks the lengths, pads, and passes only whole blocks to CBC.
// Each mode gives a function that transforms the next bytes in place.
func cipherNatives(*realm.Realm) realm.Natives {
	return realm.Natives{
		"key": aes.NewCipher,
		"cbc": func(key cipher.Block, iv []byte, encrypts bool) func([]byte) {
			mode := cipher.NewCBCDecrypter(key, iv)
			if encrypts {
				mode = cipher.NewCBCEncrypter(key, iv)
			}
			return func(data []byte) { mode.CryptBlocks(data, data) }
		},
		"ctr": func(key cipher.Block, iv []byte) func([]byte) {
			stream := cipher.NewCTR(key, iv)
			return func(data []byte) { stream.XORKeyStream(data, data) }
		},
		"gcm": gcmStream,
		"tag": func(key cipher.Block, iv, plain, associated, tag []byte) error {
			gcm, err := cipher.NewGCMWithNonceSize(key, len(iv))
			if err == nil {
				copy(tag, gcm.Seal(nil, iv, plain, associated)[len(plain):])
			}
			return err
		},
	}
}

// gcmStream is GCM's encryption without its tag. Go only seals whole messages,
// where Node gives output as input comes. Sealed zeros reveal the first counter.
func gcmStream(key cipher.Block, iv []byte) (func([]byte), error) {
	gcm, err := cipher.NewGCMWithNonceSize(key, len(iv))
	if err != nil {
		return nil, err
	}
	counter, pad := make([]byte, aes.BlockSize), make([]byte, aes.BlockSize)
	key.Decrypt(counter, gcm.Seal(nil, iv, pad, nil))
	var unused []byte
	return func(data []byte) {
		for len(data) > 0 {
			if len(unused) == 0 {
				key.Encrypt(pad, counter)
				binary.BigEndian.PutUint32(counter[12:], binary.BigEndian.Uint32(counter[12:])+1)
				unused = pad
			}
			n := subtle.XORBytes(data, data, unused)
			data, unused = data[n:], unused[n:]
		}
	}, nil
}
